"""Screens an Agent Skill: do its instructions and resources support what its metadata claims?"""
