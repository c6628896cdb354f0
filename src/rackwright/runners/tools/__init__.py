"""Programs that Rackwright needs: from PATH first, else installed at a pinned version."""
