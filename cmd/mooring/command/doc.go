// Package command is the CLI's commands and flags. The work is done by the packages beside it.
package command
