restart: {cmd.run: [name: test ! -e corrupt && echo running > status, cwd: {{ opts.root_dir }}]}
