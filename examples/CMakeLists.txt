add_executable(phases phases.c)
target_link_libraries(phases PRIVATE Threads::Threads)

add_executable(query query.c)
target_link_libraries(query PRIVATE hwtally::hwtally)

set_target_properties(phases query PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(tracker tracker.c)
target_link_libraries(tracker PRIVATE hwtally::hwtally)
set_target_properties(tracker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
