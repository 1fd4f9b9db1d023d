"""Coded computing for straggling systems (Yan et al. 2019): placements, packets and loads."""
