#!/bin/bash
# The cases of bench/applications. A function case_NAME makes any files that the case needs in the current directory,
# and sets:
#   title         its row in the table
#   command       what each rank runs. It starts in an empty directory below the current one
#   known         'NAME VALUE TOLERANCE' for each answer whose value is known beforehand
#   tolerance     by how much an answer may differ between two runs, if not by 1e-9. For answers above 1 it is relative
#   read_answers  a function that prints a line 'NAME VALUE' for each answer. It runs where the command started, and the
#                 file `output` has what that printed. The default takes the lines 'answer NAME VALUE' from there
# shellcheck disable=SC2034,SC2154  # bench/applications reads these variables, and sets `programs`

# petsc METHOD SOLVES. Debian puts petsc4py on Python's path only if PETSc's large development package is installed.
petsc() {
  local paths=(/usr/lib/petscdir/*/*-real/lib/python3/dist-packages)
  command=(env "PYTHONPATH=${paths[-1]}" /usr/bin/python3 "$programs/poisson.py" "$1" 40 "$2")
  known=('error 0 1e-6')
}

case_petsc_cg() {
  title='PETSc, CG on 40 x 40'
  petsc cg 400
}

case_petsc_pipecg() {
  title='PETSc, pipelined CG on 40 x 40'
  petsc pipecg 300
}

case_lammps_ions() {
  title='LAMMPS, 216 ions with PPPM'
  command=(lmp -log none -in "$programs/ions.lammps" -var steps 600)
  known=('madelung 1.747565 1e-3' 'drift 0 1e-3')
}

# The crystal's energy is the sum over the four shells of 12, 6, 24 and 12 neighbours within the cut-off.
case_lammps_atoms() {
  title='LAMMPS, 320 atoms'
  command=(lmp -log none -in "$programs/atoms.lammps" -var steps 4500)
  known=('crystal -5.924190441 1e-8' 'drift 0 1e-2')
}

case_fftw() {
  title='FFTW, 32 cubed'
  compile_c advection advection -lfftw3_mpi -lfftw3 -lm
  command=(../advection 32 1500)
  known=('error 0 1e-8')
}

# Without -reprod GROMACS tunes itself by timing, and no two runs agree. It prints six digits.
case_gromacs() {
  title='GROMACS, 297 waters'
  cp "$programs/water.top" .
  quietly gmx solvate -cs spc216.gro -box 2.1 -p water.top -o packed.gro
  quietly gmx grompp -f "$programs/relax.mdp" -p water.top -c packed.gro -o relax.tpr
  quietly gmx mdrun -s relax.tpr -reprod -ntmpi 1 -ntomp 1 -c water.gro
  quietly gmx grompp -f "$programs/water.mdp" -p water.top -c water.gro -o water.tpr
  command=(gmx_mpi mdrun -s ../water.tpr -reprod -ntomp 1 -noconfout -nsteps 1200)
  known=('temperature 300 30')
  tolerance=1e-5 read_answers=gromacs_averages
}

# The log has lines of names, each above a line of values, in columns of 15 characters.
gromacs_averages() {
  awk 'function below(name) { return substr($0, index(names, name) + length(name) - 15, 15) }
       /A V E R A G E S/ { averages = 1 }
       averages && names ~ /Potential/ { print "energy", below("Potential") }
       averages && names ~ /Temperature/ { print "temperature", below("Temperature"); exit }
       { names = $0 }' md.log
}

# The ions' energy is -2 * 1.670851 * 4^2 / r in rydbergs: two ions of charge 4, the diamond lattice's Madelung constant,
# and the radius r of a sphere with one ion's volume.
case_espresso() {
  title='Quantum ESPRESSO, silicon'
  command=(pw.x -input "$programs/silicon.pw")
  known=('ions -16.80093 1e-4')
  read_answers=espresso_energies
}

espresso_energies() { awk '/^! +total energy/ { print "energy", $5 } /ewald contribution/ { print "ions", $4 }' output; }

# The program multiplies the factors again, and passes a matrix only if it gets it back. Each matrix runs on two grids.
case_scalapack() {
  title="ScaLAPACK, QR of order 300"
  local testers=(/usr/lib/*/scalapack/openmpi-tests/xdqr)
  cp "$programs/qr.dat" QR.dat
  command=(env --chdir=.. "${testers[0]}")
  known=('passed 20 0' 'failed 0 0' 'skipped 0 0')
  read_answers=scalapack_verdicts
}

scalapack_verdicts() { awk '/tests completed and (passed|failed)/ { print $5, $1 } /tests skipped/ { print $3, $1 }' output; }

case_mpi4py() {
  title='mpi4py, gradient descent'
  command=(/usr/bin/python3 "$programs/regression.py" 30000)
  known=('error 0 1e-9')
}

# The energy in the first basis is that of T. D. Crawford's programming projects, whose geometry this is.
case_nwchem() {
  title='NWChem, SCF and MP2 of water'
  command=(env NWCHEM_BASIS_LIBRARY=/usr/share/nwchem/libraries/ nwchem.openmpi "$programs/water.nw")
  known=('small -74.942079928 1e-7')
  read_answers=nwchem_energies
}

nwchem_energies() { awk '/Total SCF energy/ && !seen++ { print "small", $5 } /Total MP2 energy/ { print "mp2", $4 }' output; }

case_coarrays() {
  title='OpenCoarrays, a stencil'
  quietly "${mpicxx/cxx/fort}" -O2 -fcoarray=lib "$programs/waves.f90" -o waves -lcaf_openmpi
  command=(../waves 100000)
  known=('error 0 1e-9')
}

case_armci() {
  title='ARMCI-MPI, patches of 12 x 12'
  compile_c patches patches -larmci-openmpi -lm
  command=(../patches 100000)
  known=('wrong 0 0')
}
