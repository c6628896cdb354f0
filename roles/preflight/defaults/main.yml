---
preflight_os_families: [Debian]
