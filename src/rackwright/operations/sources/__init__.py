"""The charts, images and credentials that `up` needs, looked for before it changes anything."""
