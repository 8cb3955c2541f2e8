# A package on top of ours, which uses a macro that it does not define itself.
include(CMakeFindDependencyMacro)
find_dependency(DLAF)
check_required_components(Wrapper)
