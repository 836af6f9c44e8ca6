"""Confirms the packages of conf/catalog.ini and writes conf/sizes.ini; see docs/catalog.md."""
