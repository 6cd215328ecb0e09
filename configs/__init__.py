"""The shipped YAML configs, usable by name: `--config ctl`."""
