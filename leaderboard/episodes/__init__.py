"""A run compared case by case with the baselines, or with another run of its team.

All of this tells of single episodes, so it is only for runs whose `Report.episodes_open`.
"""
