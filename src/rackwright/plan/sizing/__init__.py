"""From demand to hardware, with the arithmetic written down as it is done."""
