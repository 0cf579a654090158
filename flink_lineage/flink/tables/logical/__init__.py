"""Copies Calcite's unoptimised tree into `model.plan`. Reading it changes nothing in the job."""
