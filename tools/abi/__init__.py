"""Generates conf/abi.ini by comparing NVIDIA's releases; see docs/compatibility.md."""
