previous: {cmd.run: [name: touch good && cp good release, cwd: {{ opts.root_dir }}]}
