"""What changes or inspects a live cluster: `up`, bring-up, switch pushes, screening and more."""
