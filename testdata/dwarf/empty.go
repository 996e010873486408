// The runtime alone brings plenty of DWARF.
package main

func main() {}
