/* Runs a Tcl script, without Tcl's library of scripts. */
#include <tcl8.6/tcl.h>

int main(int argc, char **argv)
{
	Tcl_FindExecutable(argv[0]);
	Tcl_Interp *tcl = Tcl_CreateInterp();
	int status = Tcl_EvalFile(tcl, argv[1]);
	fputs(Tcl_GetStringResult(tcl), stderr);
	Tcl_Exit(status);
}
