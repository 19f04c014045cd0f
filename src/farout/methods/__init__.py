"""The detection methods: one file each, behind the protocol in `protocol`."""
