"""JAGS and OpenBUGS models."""
