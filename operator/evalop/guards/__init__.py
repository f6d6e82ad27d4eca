"""What a guard is shown, and how each kind decides. A runner and a judge Job both use it."""
