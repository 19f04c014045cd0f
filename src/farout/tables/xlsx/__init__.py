"""The zip and XML of a workbook, which reading and writing share."""
