#!/bin/sh
# Moves this machine's id between its two minions.
#
#   natron-move vouch natron|salt    tells the master that this minion's key may replace the other's
#   natron-move switch natron|salt   starts this minion in place of the other, and goes back if it does not work
set -u
natron_dir=${NATRON_DIR:-/etc/natron}
salt_dir=${SALT_DIR:-/etc/salt}
settle=${SETTLE_SECONDS:-10}

case "${1:-} ${2:-}" in
  "vouch natron" | "switch natron") old=salt new=natron ;;
  "vouch salt" | "switch salt") old=natron new=salt ;;
  *) echo "usage: $0 vouch|switch natron|salt" >&2; exit 2 ;;
esac

natron_call() { timeout 60 natron call -c "$natron_dir" --out newline_values_only "$@"; }
salt_call() { timeout 60 salt-call -c "$salt_dir" --out newline_values_only "$@"; }

# vouch FROM TO
vouch() {
  id=$(natron_call --local config.get id) &&
    voucher=$(natron_call --local key.vouch "$2") &&
    "$1_call" event.send "salt/minion/$id/next_key" "voucher=$voucher"
}

# works KIND: that minion keeps running, and the master takes its key.
works() {
  sleep "$settle"
  systemctl is-active --quiet "$1-minion" && "$1_call" cp.list_states >/dev/null
}

if [ "$1" = vouch ]; then
  vouch "$old" "$new"
  exit
fi

# Both units stay enabled until one is known to work, so the machine also comes back from a reboot in between.
systemctl enable "$new-minion" || exit
systemctl stop "$old-minion"
systemctl restart "$new-minion"
if works "$new"; then
  systemctl disable "$old-minion"
  exit
fi

echo "$new-minion does not work; going back to $old-minion" >&2
systemctl stop "$new-minion"
systemctl start "$old-minion"
if ! works "$old"; then
  # The new key may have replaced the old one already. If the master is away, both minions keep trying.
  systemctl start "$new-minion"
  vouch "$new" "$old" && systemctl restart "$old-minion" && works "$old" || exit 1
fi
systemctl disable --now "$new-minion"
exit 1
