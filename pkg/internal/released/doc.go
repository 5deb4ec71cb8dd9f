// Package released has only tests, which hold this checkout to the names that the
// last release gave its users. It lies here to see the types behind JSON output.
package released
