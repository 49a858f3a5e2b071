// Command chaos puts the real hub and agent through faults on loopback, and
// checks what must hold afterwards. With -soak it looks for growth instead.
//
// A seed fixes the changes, the faults and their delays. It does not fix how the
// processes are scheduled, so a failure may take several tries to show again.
// docs/faults.md lists what is injected and what is checked.
package main
