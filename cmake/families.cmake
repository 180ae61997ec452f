# Writes OUTPUT, a C file that lists the operator tables defined in FILES.
set(declarations "")
set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${path}" content)
  string(REGEX MATCHALL "\nconst Operator [a-z_]+_operators" tables "${content}")
  foreach(table IN LISTS tables)
    string(REPLACE "\nconst Operator " "" name "${table}")
    string(APPEND declarations "extern const Operator ${name}[];\n")
    string(APPEND entries "${name}, ")
  endforeach()
endforeach()
file(WRITE "${OUTPUT}"
     "#include \"ops/operator.h\"\n${declarations}const Operator *const operator_families[] = {${entries}0};\n")
