"""Workbooks: new ones, and edits made in the XML of an existing one."""
