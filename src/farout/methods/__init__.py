"""The detection methods, behind the protocol in `protocol`."""
