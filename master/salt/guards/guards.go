// Package guards protects Salt's own minions, which know no marks, from event text, and masks their secrets.
package guards
