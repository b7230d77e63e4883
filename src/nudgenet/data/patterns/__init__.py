"""What a quick additive model shows of a target before any network is trained."""
