"""The checks of a cluster's platform, through its API: pods, volumes and a GPU job."""
