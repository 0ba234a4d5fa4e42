"""What every rank runs: noise, links, exchange and the loop."""
