# Makes one source file of the code samples in some pages.
#
# usage: awk -v language=cpp|c|fortran -v output=FILE -f extract.awk PAGE...

function emit(line) { print line > output }

function begin_sample() {
  ++count
  if (language == "fortran") {
    emit("block")
    ending = "end block"
  } else if (language == "c") {
    emit("void sample_" count "(void) {")
    ending = "}"
  } else if ($0 ~ /^__global__/) {
    emit("namespace sample_" count " {")
    ending = "}"
  } else {
    emit("struct Sample" count " : Context { void run() {")
    ending = "}};"
  }
  if (language != "fortran") emit("#line " FNR " \"" FILENAME "\"")
}

BEGIN { emit(language == "fortran" ? "include 'context.inc'" : "#include \"test/docs/context." (language == "c" ? "h" : "hpp") "\"") }

$0 == "```" language { is_inside = 1; ending = ""; next }
is_inside && $0 == "```" { emit(ending); is_inside = 0 }
is_inside && ending == "" && $0 !~ /^(#include|$)/ { begin_sample() }
is_inside { emit($0) }

END {
  if (language == "fortran") emit("end")
  if (count == 0) exit 1
}
