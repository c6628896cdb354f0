---
rails_packages: [netplan.io, lldpd]
rails_wait: 30
