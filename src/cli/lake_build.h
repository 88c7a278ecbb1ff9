/* lake_build.h: DuckLake's extensions fit only an older DuckDB, so lakes have a build of their own. */
#pragma once

/* Runs the command in that build, in place of this process. Returns if this is that build, or there is none.
 */
void lake_build_take_over(char *const *argv);
