# For nfpm. packaging/release sets the variables, and lays out the files.
name: natron
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The Natron authors
homepage: https://github.com/natronhq/natron
license: Apache-2.0
description: |
  Events, reactions, orchestrations and minions for Salt trees
  One binary that is a master, a minion and their commands. It can be installed beside Salt.
suggests: [natron-salt-commands, python3]
contents:
  - {src: "${STAGE}/natron/usr", dst: /usr, type: tree, expand: true}
scripts:
  postinstall: packaging/postinstall
  preremove: packaging/preremove
  postremove: packaging/reload
