"""An edit tagger, after GECToR (Omelianchuk et al. 2020) and LaserTagger (Malmi et al. 2019)."""
