keep: {cmd.run: [name: cp release good, cwd: {{ opts.root_dir }}]}
