package ops

// Scan lets a test act between two batches.
var Scan = (*Jobs).scan
