// Package template runs Go templates that come from profiles and their sources. It does no I/O.
//
// text/template cannot be interrupted, and knows neither lazy data nor limits.
// So each parsed template gets extra actions, which check the limits and load
// what the next action reads, and each function is measured before it runs.
// A template that is over a limit ends; nothing goes on in the background.
//
// Charts run in Helm's engine, which parses its own text. For them Instrument
// rewrites the text, and Guards supplies the functions, to the same end.
package template
