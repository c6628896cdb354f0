"""A Linux switch is managed as root, or by a user who may use sudo."""

AS_ROOT = '$([ "$(id -u)" = 0 ] || echo sudo -n) '
