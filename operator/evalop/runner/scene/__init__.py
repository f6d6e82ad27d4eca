"""Starts and watches a scene's services. Only a trial that has a scene imports these."""
