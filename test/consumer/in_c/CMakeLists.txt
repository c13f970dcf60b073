# A project without C++, which finds its MPI first.
cmake_minimum_required(VERSION 3.20)
project(consumer_in_c LANGUAGES C)

find_package(MPI REQUIRED)
find_package(mullion REQUIRED)
