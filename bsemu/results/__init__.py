"""From the hosts' readings to metrics, time series, intervals and files."""
