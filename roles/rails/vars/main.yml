---
rails_reload: "{{ 'netplan generate && networkctl reload' if rails_backend == 'netplan' else 'nmcli connection reload' }}"
