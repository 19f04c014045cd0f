"""The statistics that methods share."""
