# For nfpm. packaging/release sets the variables, and lays out the files.
name: natron-salt-commands
arch: all
version: ${VERSION}
section: admin
maintainer: The Natron authors
homepage: https://github.com/natronhq/natron
license: Apache-2.0
description: |
  Salt's command and service names for Natron
  Makes salt, salt-call, salt-minion.service and the others run Natron. It takes the place of Salt.
depends: [natron]
conflicts: [salt, salt-common, salt-master, salt-minion, salt-api, salt-cloud, salt-ssh, salt-syndic]
contents:
  - {src: "${STAGE}/natron-salt-commands/usr", dst: /usr, type: tree, expand: true}
scripts:
  postinstall: packaging/reload
  postremove: packaging/reload
