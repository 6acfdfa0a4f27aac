"""What gets into the queue: accepting submissions, quotas, eligibility and organizers' re-runs."""
