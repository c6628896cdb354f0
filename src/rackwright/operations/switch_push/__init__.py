"""Changes switches so that none can be stranded: in waves, each on a timer, each checked."""
