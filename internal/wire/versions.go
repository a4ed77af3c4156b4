package wire

// Outdated is part of each refusal of a request whose if_version names something that has changed since.
const Outdated = "has changed since it was shown, so nothing was done"

// NoPause is the version of what has no pause of its own.
const NoPause = "none"
