"""Talking to the job's JVM, in few round trips and with no jar of ours."""
