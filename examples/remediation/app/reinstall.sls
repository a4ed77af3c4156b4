reinstall: {cmd.run: [name: rm -f corrupt && echo running > status, cwd: {{ opts.root_dir }}]}
