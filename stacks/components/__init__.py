"""One ComponentResource a concern. Each reads the plan and decides nothing."""
